// Runs Debezium's engine with the properties in the file args[0], and prints a line for each message
// that Kafka Connect would send: with schemas, without, and flattened. Tables named shard_* go
// through the topic router, and its older form. It ends at the first change to the table "done".

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import io.debezium.transforms.ByLogicalTableRouter;
import io.debezium.transforms.ToLogicalTopicRouter;
import io.debezium.transforms.ExtractNewRecordState;
import java.io.FileReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.storage.SimpleHeaderConverter;

public class Capture {
  static final JsonConverter WITH_SCHEMAS = converter(true);
  static final JsonConverter BARE = converter(false);
  static final ToLogicalTopicRouter<SourceRecord> ROUTER = new ToLogicalTopicRouter<>();
  static final ByLogicalTableRouter<SourceRecord> OLD_ROUTER = new ByLogicalTableRouter<>();
  static final ExtractNewRecordState<SourceRecord> FLATTENER = new ExtractNewRecordState<>();

  static JsonConverter converter(boolean hasSchemas) {
    JsonConverter converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", hasSchemas), false);
    return converter;
  }

  static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, StandardCharsets.UTF_8);
  }

  static void print(String form, JsonConverter converter, SourceRecord record) {
    if (record == null) return;
    String topic = record.topic();
    ObjectNode line = new ObjectMapper().createObjectNode().put("form", form).put("topic", topic);
    line.put("key", text(converter.fromConnectData(topic, record.keySchema(), record.key())));
    line.put("value", text(converter.fromConnectData(topic, record.valueSchema(), record.value())));
    ObjectNode headers = line.putObject("headers");
    SimpleHeaderConverter simple = new SimpleHeaderConverter();
    for (Header header : record.headers()) {
      String name = header.key();
      headers.put(name, text(simple.fromConnectHeader(topic, name, header.schema(), header.value())));
    }
    System.out.println(line);
  }

  static void take(SourceRecord record) {
    if (record.topic().endsWith(".done")) Runtime.getRuntime().halt(0);
    SourceRecord routed = ROUTER.apply(record);
    print("schemas", WITH_SCHEMAS, routed);
    print("bare", BARE, routed);
    print("flattened", WITH_SCHEMAS, FLATTENER.apply(routed));
    if (routed != record) print("old router", WITH_SCHEMAS, OLD_ROUTER.apply(record));
  }

  public static void main(String[] args) throws Exception {
    var route = Map.of("topic.regex", "(.*)shard_.*", "topic.replacement", "$1shards");
    ROUTER.configure(route);
    OLD_ROUTER.configure(route);
    FLATTENER.configure(Map.of());
    Properties properties = new Properties();
    properties.load(new FileReader(args[0]));
    DebeziumEngine.create(Connect.class)
        .using(properties)
        .using((succeeded, message, error) -> {
          System.err.println(message);
          if (error != null) error.printStackTrace();
          Runtime.getRuntime().halt(1);
        })
        .notifying((events, committer) -> events.forEach(event -> take(event.value())))
        .build()
        .run();
  }
}
