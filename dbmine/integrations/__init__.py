"""dbmine inside other tools. Each module needs its extra, and the core imports none of them."""
