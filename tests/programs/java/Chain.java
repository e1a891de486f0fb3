import java.util.function.IntUnaryOperator;

/** Runs a chain of calls for some rounds, and then stops in native code at its far end. */
public class Chain {
    static int leaf(int stop) {
        return Probe.probe(stop) + 1;
    }

    static int middle(int stop) {
        int sum = 2;
        sum += leaf(stop);
        return sum;
    }

    /** It takes arguments on the stack, which an adapter must move. */
    static int wide(long a, long b, long c, long d, long e, long f, long g, double h, int stop) {
        return middle(stop) + (int) (a + b + c + d + e + f + g + h);
    }

    static final IntUnaryOperator STEP = value -> wide(1, 2, 3, 4, 5, 6, 7, 8, value);

    static synchronized int outer(int stop) {
        return STEP.applyAsInt(stop);
    }

    static int back(int stop) {
        return outer(stop);
    }

    /** It has no branch that is new in the last round, which would deoptimize it. */
    static int loop(int rounds, int last) {
        int sum = 0;
        for (int i = rounds; i >= 0; i--) {
            sum += Probe.bounce((i - 1 >>> 31) * last);
        }
        return sum;
    }

    public static void main(String[] arguments) throws Exception {
        int rounds = Integer.parseInt(arguments[0]);
        if (arguments.length == 1) {
            loop(rounds, 1);
        } else if (arguments[1].equals("late")) {
            loop(rounds, 0);
            Probe.pause();
            loop(0, 1);
        } else {
            loop(rounds, 1);
            Probe.trace(true);
            loop(1, 0);
            Probe.trace(false);
        }
    }
}
