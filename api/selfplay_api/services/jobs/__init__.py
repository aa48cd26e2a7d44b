"""Jobs: their kinds, their queue, and the workers that run them."""
