skippr_module(avro skippr_io)
