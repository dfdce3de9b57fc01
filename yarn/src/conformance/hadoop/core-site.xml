<?xml version="1.0"?>
<configuration>
  <!-- Hadoop's tests name hosts that do not exist. -->
  <property><name>hadoop.security.token.service.use_ip</name><value>false</value></property>
  <!-- By default all JVMs would share one folder. -->
  <property><name>yarn.node-attribute.fs-store.root-dir</name><value>file://${java.io.tmpdir}/attributes</value></property>
</configuration>
