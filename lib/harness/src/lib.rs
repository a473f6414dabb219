//! Calls coding agents through command lines that are described as data.
