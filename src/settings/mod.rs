//! Every setting, defined once.
