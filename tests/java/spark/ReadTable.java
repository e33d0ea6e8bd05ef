import org.apache.spark.sql.SparkSession;

/** Prints default.t of each SQLite catalog named in the arguments, as one line of JSON. */
public class ReadTable {
  public static void main(String[] catalogs) {
    SparkSession root =
        SparkSession.builder()
            .master("local[1]")
            .config("spark.ui.enabled", "false")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .getOrCreate();
    root.sparkContext().setLogLevel("ERROR");
    for (String catalog : catalogs) {
      SparkSession spark = root.newSession();
      spark.conf().set("spark.sql.catalog.skippr", "org.apache.iceberg.spark.SparkCatalog");
      spark.conf().set("spark.sql.catalog.skippr.type", "jdbc");
      spark.conf().set("spark.sql.catalog.skippr.uri", "jdbc:sqlite:" + catalog);
      spark.conf().set("spark.sql.catalog.skippr.warehouse", catalog + ".unused");
      spark.conf().set("spark.sql.jsonGenerator.ignoreNullFields", "false");
      System.out.println(spark.table("skippr.default.t").toJSON().collectAsList());
    }
    root.stop();
  }
}
