import ij.plugin.LutLoader;
import java.awt.image.IndexColorModel;
import java.io.IOException;

/** Prints a line for each .lut file, with its 256 colours as 0xRRGGBB. */
public class Luts {
  public static void main(String[] paths) throws IOException {
    for (String path : paths) {
      IndexColorModel lut = LutLoader.openLut(path);
      for (int i = 0; i < 256; i++) System.out.print((lut.getRGB(i) & 0xffffff) + " ");
      System.out.println();
    }
    System.exit(0);
  }
}
