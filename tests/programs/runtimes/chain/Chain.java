// For a perf map from jcmd.
public class Chain {
    static long inner(long count) {
        long sum = 0;
        for (long i = 0; i < count; i++) sum = (sum + i * 7) % 13;
        return sum;
    }

    static long middle(long count) {
        return inner(count) + 1;
    }

    static long outer(long count) {
        return middle(count) + 1;
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 30000; i++)
            outer(20);
        System.out.println("ready");
        outer(1L << 60);
    }
}
