"""The abstract domain: values, objects, guards and events, and the two heaps that hold them."""
