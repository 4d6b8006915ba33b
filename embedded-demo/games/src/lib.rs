//! The demo games of FDSync and their drawing, for every front end.
