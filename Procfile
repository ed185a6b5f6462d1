web: env RINGI_HOST=0.0.0.0 ringi web
chat: ringi chat
worker: ringi worker
