import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramLogReader;

/** Prints each interval of a log as the reference implementation reads it. */
public class ReadLog {
    public static void main(String[] args) throws Exception {
        HistogramLogReader reader = new HistogramLogReader(args[0]);
        for (Histogram h; (h = (Histogram) reader.nextIntervalHistogram()) != null; ) {
            System.out.println(h.getStartTimeStamp() + " " + h.getEndTimeStamp() + " "
                    + h.getTotalCount() + " " + h.getValueAtPercentile(99));
        }
    }
}
