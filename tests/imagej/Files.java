import ij.IJ;
import ij.ImagePlus;
import ij.ImageStack;
import ij.Prefs;
import ij.io.FileSaver;
import ij.process.ImageProcessor;
import ij.process.LUT;
import java.awt.Color;

/** In the given folder, saves pictures of 45x37 in the ways that ImageJ has, and opens ours.tif. */
public class Files {
  /** Plane t is 10 + 2t + x + 3y. */
  static ImagePlus ramps(int planes, int bits) {
    ImageStack stack = ImageStack.create(45, 37, planes, bits);
    for (int t = 0; t < planes; t++)
      for (int y = 0; y < 37; y++)
        for (int x = 0; x < 45; x++) stack.setVoxel(x, y, t, 10 + 2 * t + x + 3 * y);
    return new ImagePlus("", stack);
  }

  public static void main(String[] arguments) {
    String folder = arguments[0] + "/";
    for (int bits : new int[] {8, 16, 32}) {
      for (boolean intel : new boolean[] {false, true}) {
        Prefs.intelByteOrder = intel;
        new FileSaver(ramps(3, bits)).saveAsTiffStack(folder + "stack-" + bits + intel + ".tif");
      }
      ImagePlus inverted = ramps(1, bits), green = ramps(1, bits);
      inverted.getProcessor().invertLut();
      green.getProcessor().setLut(LUT.createLutFromColor(Color.green));
      new FileSaver(inverted).saveAsTiff(folder + "single-inverted-" + bits + ".tif");
      new FileSaver(green).saveAsTiff(folder + "single-green-" + bits + ".tif");
      if (bits == 8) new FileSaver(inverted).saveAsPng(folder + "inverted.png");
      if (bits < 32) new FileSaver(ramps(1, bits)).saveAsPng(folder + "single-" + bits + ".png");
    }
    ImagePlus channels = ramps(3, 16);
    channels.setDimensions(3, 1, 1);
    new FileSaver(channels).saveAsTiffStack(folder + "channels.tif");
    ImagePlus timed = ramps(3, 16);
    timed.setDimensions(1, 1, 3);
    timed.getCalibration().frameInterval = 250;
    timed.getCalibration().setTimeUnit("\u00b5s");
    new FileSaver(timed).saveAsTiffStack(folder + "timed.tif");

    ImageProcessor ours = IJ.openImage(folder + "ours.tif").getProcessor();
    for (float sample : (float[]) ours.getPixels()) System.out.println((double) sample);
    System.exit(0);
  }
}
