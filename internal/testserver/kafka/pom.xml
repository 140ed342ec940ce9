<!-- Fetches the Apache Kafka that the tests run, and lists its jars in .tools/kafka.classpath. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>com.github.weirsql</groupId>
  <artifactId>test-kafka</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>4.4.0</version>
    </dependency>
    <!-- The tests read the broker's log to learn that it is ready. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>1.7.36</version>
    </dependency>
  </dependencies>

  <build>
    <defaultGoal>dependency:build-classpath</defaultGoal>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
        <configuration>
          <outputFile>${project.basedir}/../../../.tools/kafka.classpath</outputFile>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
