import ij.plugin.filter.EDM;
import ij.process.ByteProcessor;
import java.io.*;

/** Answers each mask on standard input with ImageJ's Watershed of it, and the time. */
public class Watershed {
  public static void main(String[] arguments) throws IOException {
    var in = new DataInputStream(new BufferedInputStream(System.in));
    var out = new DataOutputStream(new BufferedOutputStream(System.out));
    for (; in.read() > 0; out.flush()) {
      int width = in.readInt(), height = in.readInt();
      var mask = new ByteProcessor(width, height, in.readNBytes(width * height));

      long start = System.nanoTime();
      new EDM().toWatershed(mask);
      out.writeLong(System.nanoTime() - start);
      out.write((byte[]) mask.getPixels());
    }
  }
}
