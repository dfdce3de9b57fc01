<?xml version="1.0"?>
<configuration>
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>65536</value></property>
  <property><name>yarn.nodemanager.resource.cpu-vcores</name><value>16</value></property>
  <property><name>yarn.scheduler.maximum-allocation-mb</name><value>32768</value></property>
  <property><name>yarn.scheduler.fair.preemption</name><value>true</value></property>
</configuration>
