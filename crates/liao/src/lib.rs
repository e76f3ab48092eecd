//! Puts a language model into QQ groups and private chats.
