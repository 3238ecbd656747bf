"""The life of each listing, from one crawl to the next."""
