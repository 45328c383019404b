import java.io.IOException;
import java.util.Arrays;

/**
 * Runs another main class, and ends it when its keeper says so on standard input. Windows has no signal for that.
 *
 * <p>A byte asks for an orderly stop. The end of the input means that the keeper has died, and Java ends at once.
 *
 * <p>To make stop-on-input.jar again: javac --release 17 StopOnInput.java, then jar -cfM stop-on-input.jar *.class
 */
public final class StopOnInput {
    public static void main(String[] arguments) throws ReflectiveOperationException {
        Thread listener = new Thread(StopOnInput::listen, "stop-on-input");
        listener.setDaemon(true);
        listener.start();
        Object rest = Arrays.copyOfRange(arguments, 1, arguments.length);
        Class.forName(arguments[0]).getMethod("main", String[].class).invoke(null, rest);
    }

    private static void listen() {
        try {
            while (System.in.read() >= 0) {
                new Thread(() -> System.exit(0)).start();
            }
        } catch (IOException broken) {
            // A broken pipe is the end of the input too.
        }
        Runtime.getRuntime().halt(1);
    }
}
