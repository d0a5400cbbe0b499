"""What nodes, routers, tools and hooks read, change and lead to, by abstract interpretation of their source."""
