/** Spins in a loop that calls nothing but one small method, for a debugger to interrupt. */
public class Spin {
    static volatile long total;

    static long mix(long value) {
        return value * 31 + (value >>> 7);
    }

    static void spin(long rounds) {
        for (long i = 0; i != rounds; i++) {
            total = mix(total + i);
        }
    }

    static long marker() {
        return Probe.caller();
    }

    public static void main(String[] arguments) {
        Thread teller = new Thread(() -> {
            while (total == 0) {
                Thread.yield();
            }
            System.out.println("ready");
            while (arguments.length > 0) {
                System.gc();
            }
        });
        for (int i = 0; i < 20000; i++) {
            spin(10);
        }
        // Events come in order, so once this one's has come, the loop's have too.
        for (int i = 0; i < 20000; i++) {
            marker();
        }
        total = 0;
        teller.start();
        spin(1L << 60);
    }
}
