import java.io.File;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.avro.Conversion;
import org.apache.avro.Conversions;
import org.apache.avro.Schema;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.util.TimePeriod;

/** FOLDER ROWS CODEC...: writes a file for each codec, whose rows have every logical type. */
public class WriteAvro {
  static final Schema SCHEMA = new Schema.Parser().parse("""
      {"type": "record", "name": "Row", "fields": [
        {"name": "codec", "type": "string"},
        {"name": "n", "type": "int"},
        {"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
        {"name": "total", "type": {"type": "fixed", "name": "Total", "size": 16,
                                   "logicalType": "decimal", "precision": 38, "scale": 10}},
        {"name": "big", "type": {"type": "bytes", "logicalType": "big-decimal"}},
        {"name": "uuid_text", "type": {"type": "string", "logicalType": "uuid"}},
        {"name": "uuid_fixed", "type": {"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"}},
        {"name": "day", "type": {"type": "int", "logicalType": "date"}},
        {"name": "time_ms", "type": {"type": "int", "logicalType": "time-millis"}},
        {"name": "time_us", "type": {"type": "long", "logicalType": "time-micros"}},
        {"name": "at_ms", "type": {"type": "long", "logicalType": "timestamp-millis"}},
        {"name": "at_us", "type": {"type": "long", "logicalType": "timestamp-micros"}},
        {"name": "at_ns", "type": {"type": "long", "logicalType": "timestamp-nanos"}},
        {"name": "local_ms", "type": {"type": "long", "logicalType": "local-timestamp-millis"}},
        {"name": "local_us", "type": {"type": "long", "logicalType": "local-timestamp-micros"}},
        {"name": "local_ns", "type": {"type": "long", "logicalType": "local-timestamp-nanos"}},
        {"name": "period", "type": {"type": "fixed", "name": "Period", "size": 12, "logicalType": "duration"}},
        {"name": "tree", "type": {"type": "enum", "name": "Tree", "symbols": ["ASH", "ELM"]}},
        {"name": "raw", "type": "bytes"},
        {"name": "sizes", "type": {"type": "array", "items": "float"}},
        {"name": "counts", "type": {"type": "map", "values": "long"}},
        {"name": "note", "type": ["null", "string"]}]}""");

  static GenericRecord row(String codec, int n) {
    var id = UUID.fromString("123e4567-e89b-12d3-a456-426614174000");
    var time = LocalTime.parse("23:59:58.123456");
    var instant = Instant.parse("2031-03-04T05:06:07.123456Z");
    var local = LocalDateTime.parse("2031-03-04T05:06:07.123456");
    // Avro 1.12's schema parser does not attach this logical type, so it is converted by hand.
    var period = new Conversions.DurationConversion()
        .toFixed(TimePeriod.of(1, 2, 3), SCHEMA.getField("period").schema(), null);
    Object[] values = {
      codec, n, new BigDecimal("-1234567.89"),
      new BigDecimal("1234567890123456789012345678.0123456789"), new BigDecimal("-12.345"), id, id,
      LocalDate.parse("1969-12-31"), time, time, instant, instant, instant, local, local, local,
      period, new GenericData.EnumSymbol(SCHEMA.getField("tree").schema(), "ELM"),
      ByteBuffer.wrap(new byte[] {0, -1}), List.of(1.5f, -2f), Map.of("a", Long.MIN_VALUE),
      n % 2 == 0 ? null : "\u6728"
    };
    var row = new GenericData.Record(SCHEMA);
    for (int field = 0; field < values.length; field++) row.put(field, values[field]);
    return row;
  }

  public static void main(String[] arguments) throws Exception {
    var model = new GenericData();
    List.<Conversion<?>>of(
            new Conversions.DecimalConversion(), new Conversions.BigDecimalConversion(),
            new Conversions.UUIDConversion(),
            new TimeConversions.DateConversion(), new TimeConversions.TimeMillisConversion(),
            new TimeConversions.TimeMicrosConversion(),
            new TimeConversions.TimestampMillisConversion(),
            new TimeConversions.TimestampMicrosConversion(),
            new TimeConversions.TimestampNanosConversion(),
            new TimeConversions.LocalTimestampMillisConversion(),
            new TimeConversions.LocalTimestampMicrosConversion(),
            new TimeConversions.LocalTimestampNanosConversion())
        .forEach(model::addLogicalTypeConversion);
    for (String codec : List.of(arguments).subList(2, arguments.length)) {
      try (var writer = new DataFileWriter<>(new GenericDatumWriter<GenericRecord>(SCHEMA, model))) {
        writer.setCodec(CodecFactory.fromString(codec));
        writer.create(SCHEMA, new File(arguments[0], codec + ".avro"));
        for (int n = 0; n < Integer.parseInt(arguments[1]); n++) writer.append(row(codec, n));
      }
    }
  }
}
