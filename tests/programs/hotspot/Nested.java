import java.util.function.IntUnaryOperator;

/**
 * Runs a chain of calls, in and out of native code, for some rounds. In the last it writes Java's
 * own view of its stack to a file, and stops at the far end.
 *
 * Arguments: the library, the rounds, and a scenario.
 */
public class Nested {
    static class Shape {
        int sides() { return 0; }
    }

    static class Square extends Shape {
        int sides() { return 4; }
    }

    static final int WAIT = 1, CRASH = 2;
    static Shape shape = new Shape();
    static String scenario;

    /** Unless stop is 0, it calls record() and then waits or crashes. */
    static native int far(int stop);

    /** Calls back(). */
    static native int bounce(int stop);

    static void record() throws Exception {
        StringBuilder text = new StringBuilder();
        StackTraceElement[] frames = new Throwable().getStackTrace();
        for (int i = 1; i < frames.length; i++) {
            text.append(frames[i].getClassName()).append('.').append(frames[i].getMethodName());
            text.append('\t').append(Math.max(frames[i].getLineNumber(), 0)).append('\n');
        }
        java.nio.file.Files.writeString(java.nio.file.Path.of("java-stack"), text);
        if (scenario.equals("invalidated")) {
            Class.forName("Nested$Square");
        }
    }

    static int leaf(int stop) {
        return far(stop) + shape.sides();
    }

    /** It takes arguments on the stack, which an adapter must move. */
    static int wide(long a, long b, long c, long d, long e, long f, long g, double h, int stop) {
        int sum = (int) (a + b + c + d + e + f + g + h);
        // A step of more than 7 lines takes the long form in the table of lines.








        return sum + leaf(stop);
    }

    static final IntUnaryOperator STEP = value -> wide(1, 2, 3, 4, 5, 6, 7, 8, value);

    static synchronized int back(int stop) {
        return STEP.applyAsInt(stop);
    }

    /** It has no branch that is new in the last round, which would deoptimize it. */
    static int loop(int rounds, int last) {
        int sum = 0;
        for (int i = rounds; i >= 0; i--) {
            sum += bounce((i - 1 >>> 31) * last);
        }
        return sum;
    }

    /** After a yield, the older frames of a virtual thread stay in the heap. */
    static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        if (scenario.equals("yielded")) {
            Thread.yield();
        }
        loop(0, WAIT);
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        int rounds = Integer.parseInt(arguments[1]);
        scenario = arguments[2];
        if (scenario.equals("virtual") || scenario.equals("yielded")) {
            Runnable task = () -> descend(rounds);
            Object thread = Thread.class.getMethod("startVirtualThread", Runnable.class)
                .invoke(null, task);
            ((Thread) thread).join();
        }
        loop(rounds, scenario.equals("crash") ? CRASH : WAIT);
    }
}
