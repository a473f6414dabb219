import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.TreeScanner;
import com.sun.source.util.Trees;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.List;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/**
 * Reads paths of Java files from standard input, and prints a line for each method that has a body: the path, the name,
 * and the offset after the opening brace in UTF-16 units, with tabs between them.
 */
public final class JavaMethods {
  private JavaMethods() {}

  public static void main(String[] arguments) throws IOException {
    List<String> paths = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8)).lines().toList();
    JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    var files = compiler.getStandardFileManager(null, null, StandardCharsets.UTF_8);
    var task = (JavacTask) compiler.getTask(null, files, null, null, null, files.getJavaFileObjectsFromStrings(paths));
    SourcePositions positions = Trees.instance(task).getSourcePositions();
    for (CompilationUnitTree unit : task.parse()) {
      new TreeScanner<Void, Void>() {
        @Override
        public Void visitMethod(MethodTree method, Void nothing) {
          // Nothing may stand before a constructor's call of another.
          if (method.getBody() != null && method.getReturnType() != null) {
            long offset = positions.getStartPosition(unit, method.getBody()) + 1;
            System.out.println(unit.getSourceFile().getName() + "\t" + method.getName() + "\t" + offset);
          }
          return super.visitMethod(method, nothing);
        }
      }.scan(unit, null);
    }
  }
}
