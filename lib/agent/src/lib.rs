//! A bounded coding agent whose every tool call passes one gate.
