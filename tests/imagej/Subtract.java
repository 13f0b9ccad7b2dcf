import ij.plugin.filter.BackgroundSubtracter;
import ij.process.ByteProcessor;
import ij.process.ImageProcessor;
import ij.process.ShortProcessor;
import java.io.*;

/** Answers each frame on standard input with ImageJ's Subtract Background of it, and the time. */
public class Subtract {
  public static void main(String[] arguments) throws IOException {
    var in = new DataInputStream(new BufferedInputStream(System.in));
    var out = new DataOutputStream(new BufferedOutputStream(System.out));
    for (int depth; (depth = in.read()) > 0; out.flush()) {
      int width = in.readInt(), height = in.readInt();
      double radius = in.readDouble();
      boolean background = in.readBoolean(), light = in.readBoolean(), paraboloid = in.readBoolean();
      boolean smooth = in.readBoolean(), corners = in.readBoolean();
      ImageProcessor image =
          depth == 8 ? new ByteProcessor(width, height) : new ShortProcessor(width, height);
      for (int i = 0; i < width * height; i++) image.set(i, in.readUnsignedShort());

      long start = System.nanoTime();
      new BackgroundSubtracter()
          .rollingBallBackground(image, radius, background, light, paraboloid, smooth, corners);
      out.writeLong(System.nanoTime() - start);
      for (int i = 0; i < width * height; i++) out.writeShort(image.get(i));
    }
  }
}
