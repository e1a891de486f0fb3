/** The Java side of probe.c. */
public class Probe {
    static {
        System.load(System.getProperty("probe"));
    }

    /** With 1 it waits until all its callers are registered, and calls stop_here(). */
    static native int probe(int stop);

    /** Calls Chain.back() through JNI. */
    static native int bounce(int stop);

    /** Walks the stack after each instruction that this thread runs, until it is turned off. */
    static native void trace(boolean on);

    /** An address in the Java method that calls this one. */
    public static native long caller();

    /** The name of the registered code at an address, or null. */
    static native String nameAt(long address);

    /** Java's own view of the stack, for probe() to print. */
    static String stack() {
        StringBuilder text = new StringBuilder();
        StackTraceElement[] frames = new Throwable().getStackTrace();
        for (int i = 1; i < frames.length; i++) {
            text.append(frames[i].getClassName()).append('.').append(frames[i].getMethodName());
            text.append('\t').append(Math.max(frames[i].getLineNumber(), 0)).append('\n');
        }
        return text.toString();
    }

    /** Tells the test, and waits for a line from it. */
    static void pause() throws java.io.IOException {
        System.out.println("ready");
        while (System.in.read() > '\n') {
        }
    }
}
