use forge_wording::words;

words! {
    /// The stack that a file or component belongs to.
    Adapter in "lowercase" {
        TypeScript,
        JavaScript,
        Vue,
        Nuxt,
        Java,
        Spring,
        Maven,
        Gradle,
        Go,
        Docker,
        Python,
        /// Any other file, which gives only its words. A manifest cannot name this one.
        Text,
    }
}
