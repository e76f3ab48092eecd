//! OneBot 11 for liao.
