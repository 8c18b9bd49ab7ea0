package perfrun.client;

import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** How many partitions each open consumer of a group holds. An application never spans programs, so these are all. */
final class KafkaGroup {
    private final Map<KafkaSubscriber, Integer> shares = new HashMap<>();

    synchronized void hold(KafkaSubscriber member, int partitions) {
        shares.put(member, partitions);
        notifyAll();
    }

    synchronized void leave(KafkaSubscriber member) {
        shares.remove(member);
        notifyAll();
    }

    /** Waits until all the partitions are shared out evenly, or the member has left. */
    synchronized void settle(KafkaSubscriber member, int partitions) throws InterruptedException, TimeoutException {
        long deadline = System.nanoTime() + KafkaBroker.READY.toNanos();
        while (shares.containsKey(member) && !even(partitions)) {
            long left = deadline - System.nanoTime();
            if (left <= 0) {
                throw new TimeoutException("the group did not settle: its consumers hold " + shares.values() + " of " + partitions + " partitions; see the broker's log");
            }
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
    }

    private boolean even(int partitions) {
        return shares.values().stream().mapToInt(Integer::intValue).sum() == partitions
                && Collections.max(shares.values()) - Collections.min(shares.values()) <= 1;
    }
}
