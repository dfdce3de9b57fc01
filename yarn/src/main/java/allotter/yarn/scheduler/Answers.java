package allotter.yarn.scheduler;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.exceptions.YarnException;

/** The answers to a {@link Batch}, in the order of its calls. */
final class Answers {
  private final int types;
  private final ByteBuffer bytes;

  Answers(int types, byte[] bytes) {
    this.types = types;
    this.bytes = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Starts on the answer to a call that can be refused. */
  Answers accepted() throws YarnException {
    if (!flag()) {
      throw new YarnException(text());
    }
    return this;
  }

  <T> T tag(T[] choices) {
    return choices[bytes.get()];
  }

  /** Takes the next tag only if it is this one, and tells whether it was. */
  boolean skip(Enum<?> tag) {
    return bytes.get(bytes.position()) == tag.ordinal() && bytes.get() == tag.ordinal();
  }

  boolean flag() {
    return bytes.get() != 0;
  }

  int integer() {
    return bytes.getInt();
  }

  long number() {
    return bytes.getLong();
  }

  float fraction() {
    return bytes.getFloat();
  }

  String text() {
    byte[] encoded = new byte[integer()];
    bytes.get(encoded);
    return new String(encoded, StandardCharsets.UTF_8);
  }

  <T> List<T> list(Supplier<T> read) {
    List<T> values = new ArrayList<>();
    for (int left = integer(); left > 0; left--) {
      values.add(read.get());
    }
    return values;
  }

  List<String> texts() {
    return list(this::text);
  }

  Map<String, Resource> sizesByName() {
    Map<String, Resource> sizes = new HashMap<>();
    for (int left = integer(); left > 0; left--) {
      sizes.put(text(), size());
    }
    return sizes;
  }

  Resource size() {
    Resource size = Resource.newInstance(number(), (int) Math.min(number(), Integer.MAX_VALUE));
    for (int type = 2; type < types; type++) {
      size.setResourceValue(type, number());
    }
    return size;
  }
}
