"""Discord's gateway: identify, heartbeats, and resuming with the missed events replayed."""

from aiohttp import web

from tests.standins.discord import world

_PRIVILEGED_INTENTS = 1 << 1 | 1 << 8 | 1 << 15


class Gateway:
    def __init__(self):
        self.url = ""
        self.socket = None  # Set while a session is listening.
        self.identifies = 0
        self.resumes = 0
        self.sessions_left = 1000
        self._session = None
        self._events = []

    async def serve(self, request):
        socket = web.WebSocketResponse(timeout=0.2)
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41_250}})
        async for frame in socket:
            match frame.json():
                case {"op": 1}:
                    await socket.send_json({"op": 11})
                case {"op": 2 | 6, "d": data} if data["token"] != world.TOKEN:
                    await socket.close(code=4004)
                case {"op": 2, "d": data} if data["intents"] & _PRIVILEGED_INTENTS:
                    await socket.close(code=4014)
                case {"op": 2}:
                    await self._identify(socket)
                case {"op": 6, "d": data}:
                    await self._resume(socket, data)
        if self.socket is socket:
            self.socket = None
        return socket

    async def dispatch(self, name, data):
        self._events.append({"op": 0, "t": name, "s": len(self._events) + 1, "d": data})
        if self.socket is not None:
            await self.socket.send_json(self._events[-1])

    async def cut(self, code=4000, missed=None):
        """`missed` is an event that happens while the bot is away."""
        socket, self.socket = self.socket, None
        if missed:
            await self.dispatch(*missed)
        if socket is not None:
            await socket.close(code=code)

    async def _identify(self, socket):
        self.socket, self._session, self._events = socket, world.snowflake(), []
        self.identifies += 1
        self.sessions_left -= 1
        ready = {
            "user": world.user(world.BOT),
            "guilds": [{"id": world.GUILD, "unavailable": True}],
            "session_id": self._session,
            "resume_gateway_url": self.url,
            "application": {"id": world.BOT, "flags": 0},
        }
        await self.dispatch("READY", ready)

    async def _resume(self, socket, data):
        if data["session_id"] != self._session:
            await socket.send_json({"op": 9, "d": False})
            return
        for event in self._events[data["seq"] :]:
            await socket.send_json(event)
        self.socket = socket
        await self.dispatch("RESUMED", {})
        self.resumes += 1
