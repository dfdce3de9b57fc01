<?xml version="1.0"?>
<!-- Hadoop's tests name hosts that do not exist. -->
<configuration>
  <property><name>hadoop.security.token.service.use_ip</name><value>false</value></property>
</configuration>
