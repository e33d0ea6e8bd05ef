"""Makes libreoffice.xlsx, since tests cannot count on `soffice`. It calculates the formulas."""

import subprocess
import tempfile
from pathlib import Path

#: LibreOffice reads these as it would if they were typed, but for the quoted ones.
CELLS = """\
id,tree,code,kg,share,planted,seen_at,opens,is_tall,twice,label,ratio
1,"Ash, ""old""\","007",0.1,12.5%,2031-03-04,2031-03-04 10:20:30,09:30:00,TRUE,\
=D2*2,=B2&A2,=1/(A2-1)
2,"Ölweide\n木","12E3",1E+20,50%,1900-01-15,1999-12-31 23:59:59,23:59:59,FALSE,\
=D3*2,=C3&A3,=1/(A3-1)
3," elm ","2031-03-04",-0.0012,0%,1850-06-01,2031-03-05 00:00:00,00:00:00,TRUE,\
=D4*0,=T(A4),=1/(A4-1)
"""
#: Commas, quotes, UTF-8, from line 1, US English, quoted cells as text, dates and formulas read.
FILTER = "CSV:44,34,76,1,,1033,true,true,false,false,false,0,true"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "libreoffice.csv")
        source.write_text(CELLS, encoding="utf-8")
        office = ["soffice", "--headless", f"-env:UserInstallation=file://{folder}/profile"]
        convert = [
            f"--infilter={FILTER}",
            "--convert-to",
            "xlsx",
            "--outdir",
            Path(__file__).parent,
        ]
        subprocess.run([*office, *convert, source], check=True)
