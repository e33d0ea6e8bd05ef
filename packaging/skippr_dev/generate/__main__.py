from skippr_dev.generate import generated_files

for file, text in generated_files().items():
    file.write_text(text, encoding="utf-8")
