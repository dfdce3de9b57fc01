package allotter.yarn.scheduler;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.hadoop.yarn.api.records.Resource;

/** Calls that wait to cross, in the form that {@code wire.rs} reads. */
final class Batch {
  static final int VERSION = 3;

  private final int types;
  private ByteBuffer bytes = ByteBuffer.allocate(4096).order(ByteOrder.LITTLE_ENDIAN);

  Batch(int types) {
    this.types = types;
  }

  /** Takes what has been written, and starts anew. */
  byte[] take() {
    byte[] taken = Arrays.copyOf(bytes.array(), bytes.position());
    bytes.clear();
    return taken;
  }

  /** Takes back what {@code write} has written if it throws: half a call would make the library panic. */
  void whole(Runnable write) {
    int start = bytes.position();
    try {
      write.run();
    } catch (RuntimeException error) {
      bytes.position(start);
      throw error;
    }
  }

  Batch tag(Enum<?> value) {
    room(1).put((byte) value.ordinal());
    return this;
  }

  Batch flag(boolean value) {
    room(1).put((byte) (value ? 1 : 0));
    return this;
  }

  Batch integer(int value) {
    room(Integer.BYTES).putInt(value);
    return this;
  }

  Batch number(long value) {
    room(Long.BYTES).putLong(value);
    return this;
  }

  Batch fraction(float value) {
    room(Float.BYTES).putFloat(value);
    return this;
  }

  /** Null crosses as an empty text. */
  Batch text(String value) {
    return bytes(value == null ? new byte[0] : value.getBytes(StandardCharsets.UTF_8));
  }

  Batch bytes(byte[] value) {
    room(Integer.BYTES + value.length).putInt(value.length).put(value);
    return this;
  }

  Batch size(Resource value) {
    for (int type = 0; type < types; type++) {
      number(value.getResourceInformation(type).getValue());
    }
    return this;
  }

  <T> Batch optional(T value, Consumer<T> write) {
    flag(value != null);
    if (value != null) {
      write.accept(value);
    }
    return this;
  }

  <T> Batch list(Collection<T> values, Consumer<T> write) {
    integer(values.size());
    values.forEach(write);
    return this;
  }

  Batch texts(Collection<String> values) {
    return list(values, this::text);
  }

  Batch pairs(Map<String, String> values) {
    return list(values.entrySet(), it -> text(it.getKey()).text(it.getValue()));
  }

  private ByteBuffer room(int needed) {
    if (bytes.remaining() < needed) {
      bytes = ByteBuffer.allocate(2 * bytes.capacity() + needed).order(ByteOrder.LITTLE_ENDIAN).put(bytes.flip());
    }
    return bytes;
  }
}
