import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** Starts some threads that wait at different depths, and waits for its input to be closed. */
public class Parked {
    static CountDownLatch arrived;

    static int descend(int depth) {
        if (depth > 0) {
            return IntStream.of(depth - 1).boxed().map(Parked::descend).findFirst().get();
        }
        arrived.countDown();
        while (true) {
            LockSupport.park();
        }
    }

    public static void main(String[] arguments) throws Exception {
        int count = Integer.parseInt(arguments[0]);
        arrived = new CountDownLatch(count);
        for (int i = 0; i < count; i++) {
            int depth = 1 + i % 10;
            String odd = i == 0 ? " caf\u00e9" : i == 1 ? " \u4e16\ud83d\ude00" : "";
            Thread thread = new Thread(() -> descend(depth), "a rather long name " + i + odd);
            thread.setDaemon(true);
            thread.start();
        }
        arrived.await();
        System.out.println("ready");
        System.in.read();
    }
}
