// Writes the signatures of the JDK classes in classes.txt, in the format that src/java/library/mod.rs describes:
//
//   java Describe.java classes.txt > ../src/java/library/jdk.txt
import static java.util.stream.Collectors.joining;

import java.lang.reflect.*;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;

public class Describe {
  static final Set<Class<?>> classes = new LinkedHashSet<>();
  /** The first class of each short name, which is written without its package. */
  static final Map<String, Class<?>> byShortName = new HashMap<>();

  public static void main(String[] arguments) throws Exception {
    for (String line : Files.readAllLines(Path.of(arguments[0]))) {
      if (line.startsWith("#")) continue;
      String[] words = line.split(" ");
      for (int index = 1; index < words.length; index++)
        add(Class.forName(words[0] + "." + words[index], false, Describe.class.getClassLoader()));
    }
    classes.forEach(Describe::describe);
  }

  static void add(Class<?> type) {
    if (type == null || classes.contains(type)) return;
    add(type.getDeclaringClass());
    if (!classes.add(type)) return;
    byShortName.putIfAbsent(shortName(type), type);
    add(type.getSuperclass());
    Stream.of(type.getInterfaces()).forEach(Describe::add);
    Stream.of(type.getDeclaredClasses())
        .filter(member -> isVisible(member.getModifiers()) && member.isInterface())
        .sorted(Comparator.comparing(Class::getName))
        .forEach(Describe::add);
  }

  static void describe(Class<?> type) {
    String supertypes = Stream.concat(Stream.ofNullable(type.getGenericSuperclass()), Stream.of(type.getGenericInterfaces()))
        .filter(supertype -> supertype != Object.class).map(supertype -> " " + name(supertype)).collect(joining());
    String kind = type.isInterface() ? "interface" : Modifier.isFinal(type.getModifiers()) ? "final" : "class";
    System.out.println(kind + " " + type.getPackageName() + " " + shortName(type) + variables(type) + supertypes);

    Set<String> lines = new TreeSet<>();
    for (Field field : type.getDeclaredFields())
      if (isVisible(field.getModifiers())) lines.add(kind(field) + field.getName() + " " + name(field.getGenericType()));
    for (Method method : type.getDeclaredMethods())
      if (isVisible(method.getModifiers()) && !method.isSynthetic() && !repeatsInherited(method, type.getSuperclass()))
        lines.add(kind(method) + method.getName() + signature(method) + " " + name(method.getGenericReturnType()));
    // A constructor matters only where it lets `<>` be inferred.
    if (type.getTypeParameters().length > 0)
      for (Constructor<?> constructor : type.getConstructors()) lines.add("new" + signature(constructor) + " void");
    lines.forEach(line -> System.out.println(" " + line));
  }

  static boolean repeatsInherited(Method method, Class<?> superclass) {
    return superclass != null && Stream.of(superclass.getMethods()).anyMatch(inherited ->
        inherited.getName().equals(method.getName()) && kind(inherited).equals(kind(method))
            && signature(inherited).equals(signature(method)) && !inherited.isSynthetic()
            && name(inherited.getGenericReturnType()).equals(name(method.getGenericReturnType())));
  }

  static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }

  static String kind(Member member) {
    return Modifier.isStatic(member.getModifiers()) ? "static " : Modifier.isAbstract(member.getModifiers()) ? "abstract " : "";
  }

  static String signature(Executable executable) {
    String parameters = names(executable.getGenericParameterTypes(), ",");
    return variables(executable) + "(" + parameters + (executable.isVarArgs() ? "*)" : ")");
  }

  static String variables(GenericDeclaration declaration) {
    if (declaration.getTypeParameters().length == 0) return "";
    return Stream.of(declaration.getTypeParameters())
        .map(it -> it.getName() + (it.getBounds()[0] == Object.class ? "" : ":" + names(it.getBounds(), "&")))
        .collect(joining(";", "<", ">"));
  }

  static String names(Type[] types, String separator) {
    return Stream.of(types).map(Describe::name).collect(joining(separator));
  }

  static String name(Type type) {
    return switch (type) {
      case Class<?> it when it.isArray() -> name(it.getComponentType()) + "[]";
      case Class<?> it when it.isPrimitive() -> it.getName();
      case Class<?> it -> byShortName.get(shortName(it)) == it ? shortName(it) : it.getCanonicalName();
      case ParameterizedType it when it.getActualTypeArguments().length == 0 -> name(it.getRawType());
      case ParameterizedType it -> name(it.getRawType()) + "<" + names(it.getActualTypeArguments(), ",") + ">";
      case GenericArrayType it -> name(it.getGenericComponentType()) + "[]";
      case WildcardType it when it.getLowerBounds().length > 0 -> "-" + name(it.getLowerBounds()[0]);
      case WildcardType it -> it.getUpperBounds()[0] == Object.class ? "?" : name(it.getUpperBounds()[0]);
      default -> type.getTypeName();
    };
  }

  static String shortName(Class<?> type) {
    return type.getCanonicalName().substring(type.getPackageName().length() + 1);
  }
}
