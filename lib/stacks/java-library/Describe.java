// Writes the signatures of the JDK classes in classes.txt, or of the members of libraries in members.txt, in the
// format that src/java/library/mod.rs describes:
//
//   java Describe.java classes.txt > ../src/java/library/jdk.txt
//   mvn -q -f libraries.xml dependency:build-classpath -Dmdep.outputFile=/tmp/jars
//   java -cp "$(cat /tmp/jars)" Describe.java classes.txt members.txt > ../src/java/library/others.txt
import static java.util.stream.Collectors.joining;

import java.lang.reflect.*;
import java.nio.file.*;
import java.util.*;
import java.util.stream.Stream;

public class Describe {
  static final Set<Class<?>> classes = new LinkedHashSet<>();
  /** The first class of each short name, which is written without its package. */
  static final Map<String, Class<?>> byShortName = new HashMap<>();
  /** The members that are wanted of each class of a library. */
  static final Map<Class<?>, Set<String>> wanted = new LinkedHashMap<>();

  public static void main(String[] arguments) throws Exception {
    for (String line : Files.readAllLines(Path.of(arguments[0]))) {
      if (line.startsWith("#")) continue;
      String[] words = line.split(" ");
      for (int index = 1; index < words.length; index++)
        add(load(words[0] + "." + words[index]));
    }
    if (arguments.length == 1) classes.forEach(Describe::describe);
    else describeLibraries(Path.of(arguments[1]));
  }

  static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name, false, Describe.class.getClassLoader());
  }

  static void describeLibraries(Path list) throws Exception {
    for (String line : Files.readAllLines(list)) {
      if (line.startsWith("#")) continue;
      List<String> words = List.of(line.split(" "));
      wanted.computeIfAbsent(load(words.get(0)), type -> new HashSet<>()).addAll(words.subList(1, words.size()));
    }
    Set<Class<?>> parts = new LinkedHashSet<>();
    wanted.keySet().forEach(type -> addPart(type, parts));
    for (Class<?> type : List.copyOf(parts))
      for (Method method : declaredMethods(type))
        if (isWanted(method))
          for (int index = 0; index < method.getParameterCount(); index++)
            if (mayTakeFunction(method, index)) addPart(method.getParameterTypes()[index], parts);

    // A short name means the class of the same package first, so one that two classes share is always qualified.
    for (Class<?> type : parts) byShortName.merge(shortName(type), type, (first, second) -> void.class);
    parts.forEach(Describe::describe);
  }

  /** Whether this or another overload takes a function here. A lambda can choose only among types that are known. */
  static boolean mayTakeFunction(Method method, int index) {
    return Stream.of(method.getDeclaringClass().getMethods())
        .filter(it -> it.getName().equals(method.getName()) && it.getParameterCount() == method.getParameterCount())
        .map(it -> it.getParameterTypes()[index])
        .anyMatch(type -> isFunctional(type.isArray() ? type.getComponentType() : type) && type != Iterable.class);
  }

  static void addPart(Class<?> type, Set<Class<?>> parts) {
    while (type != null && type.isArray()) type = type.getComponentType();
    if (type == null || type.isPrimitive() || type.getName().startsWith("java.")) return;
    if (!parts.contains(type.getDeclaringClass())) addPart(type.getDeclaringClass(), parts);
    if (!parts.add(type)) return;
    addPart(type.getSuperclass(), parts);
    Stream.of(type.getInterfaces()).forEach(supertype -> addPart(supertype, parts));
  }

  /** In an order that does not depend on the virtual machine. */
  static List<Method> declaredMethods(Class<?> type) {
    return Stream.of(type.getDeclaredMethods()).sorted(Comparator.comparing(Method::toString)).toList();
  }

  /** A member that is wanted of one class is wanted of the classes above and below it too. */
  static boolean isWanted(Member member) {
    Class<?> owner = member.getDeclaringClass();
    if (!isVisible(member.getModifiers()) || member.isSynthetic()) return false;
    if (classes.contains(owner) || isAbstract(member)) return true;
    // `ThrowingConsumer` gives `accept` a body, which leaves its own method as the only abstract one.
    if (isFunctional(owner) && Stream.of(owner.getInterfaces()).flatMap(it -> Stream.of(it.getMethods()))
        .anyMatch(it -> Modifier.isAbstract(it.getModifiers()) && it.getName().equals(member.getName()))) return true;
    return wanted.entrySet().stream()
        .filter(entry -> owner.isAssignableFrom(entry.getKey()) || entry.getKey().isAssignableFrom(owner))
        .anyMatch(entry -> entry.getValue().stream().anyMatch(word -> isNamedBy(member, word)));
  }

  static boolean isNamedBy(Member member, String word) {
    List<String> names = List.of(word.split("[(,)]"));
    return names.get(0).equals(member.getName()) && (names.size() == 1
        || member instanceof Method method && names.contains(method.getParameterTypes()[0].getSimpleName()));
  }

  /** Of a library's abstract methods only that of a function is marked, since the others are not all listed. */
  static boolean isAbstract(Member member) {
    Class<?> owner = member.getDeclaringClass();
    return Modifier.isAbstract(member.getModifiers()) && (classes.contains(owner) || isFunctional(owner));
  }

  static boolean isFunctional(Class<?> type) {
    return type.isInterface() && Stream.of(type.getMethods()).filter(it -> Modifier.isAbstract(it.getModifiers())).count() == 1;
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
      if (isWanted(field)) lines.add(kind(field) + field.getName() + " " + name(field.getGenericType()));
    for (Method method : type.getDeclaredMethods())
      if (isWanted(method) && !repeatsInherited(method, type.getSuperclass()))
        lines.add(kind(method) + method.getName() + signature(method) + " " + name(method.getGenericReturnType()));
    // A constructor matters only where it lets `<>` be inferred.
    if (type.getTypeParameters().length > 0 && classes.contains(type))
      for (Constructor<?> constructor : type.getConstructors()) lines.add("new" + signature(constructor) + " void");
    lines.forEach(line -> System.out.println(" " + line));
  }

  static boolean repeatsInherited(Method method, Class<?> superclass) {
    return classes.contains(superclass) && Stream.of(superclass.getMethods()).anyMatch(inherited ->
        inherited.getName().equals(method.getName()) && kind(inherited).equals(kind(method))
            && signature(inherited).equals(signature(method)) && !inherited.isSynthetic()
            && name(inherited.getGenericReturnType()).equals(name(method.getGenericReturnType())));
  }

  static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }

  static String kind(Member member) {
    return Modifier.isStatic(member.getModifiers()) ? "static " : isAbstract(member) ? "abstract " : "";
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
