import ij.IJ;
import ij.ImagePlus;
import ij.process.ImageProcessor;

/**
 * For each file, prints its frames, seconds between frames, and the sum of the first and the last
 * frame's pixels times their positions. long.tif is opened as a virtual stack.
 */
public class Open {
  public static void main(String[] paths) {
    for (String path : paths) {
      ImagePlus image = path.endsWith("long.tif") ? IJ.openVirtual(path) : IJ.openImage(path);
      System.out.print(image.getStackSize() + " " + image.getCalibration().frameInterval);
      for (int slice : new int[] {1, image.getStackSize()}) {
        ImageProcessor frame = image.getStack().getProcessor(slice);
        long sum = 0;
        for (int i = 0; i < frame.getPixelCount(); i++) sum += (i + 1L) * frame.get(i);
        System.out.print(" " + sum);
      }
      System.out.println();
    }
    System.exit(0);
  }
}
