import asyncio
from contextlib import asynccontextmanager
from pathlib import Path

from app import graph
from container import get_services


@asynccontextmanager
async def lifespan(deps):
    notice = Path(__file__).with_name("maintenance.txt")
    if notice.exists():
        deps.banner = notice.read_text()
    try:
        yield
    finally:
        deps.banner = None


async def serve():
    async with lifespan(get_services()):
        return await graph.ainvoke({"text": "where is my order?"})


def main():
    return asyncio.run(serve())


if __name__ == "__main__":
    print(main())
