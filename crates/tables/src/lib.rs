//! Reads tables, arrays and kernel matrices as people save them.
