<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>leafd</groupId>
    <artifactId>leafd-adapters</artifactId>
    <version>0.2.0</version>
  </parent>
  <artifactId>leafd-hibernate</artifactId>
  <description>Gives Hibernate's entities their IDs from leafd</description>

  <dependencies>
    <dependency>
      <groupId>org.hibernate.orm</groupId>
      <artifactId>hibernate-core</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
