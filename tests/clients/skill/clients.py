import asyncio
import json
import os
import subprocess
import sys
import urllib.request

import httpx
import openai
import requests

url = sys.argv[1]
headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}


async def asynchronously():
    async with httpx.AsyncClient(headers=headers) as client:
        replies = await asyncio.gather(*(client.post(url, json=[1]) for _ in range(2)))
    return replies[1].json()


session = requests.Session()
node = "fetch(process.argv[1], {method: 'POST', body: '[1]', headers: JSON.parse(process.argv[2])})"
node += ".then((reply) => reply.text()).then(console.log)"
answers = [
    json.load(urllib.request.urlopen(urllib.request.Request(url, b"[1]", headers))),
    session.post(url, json=[1], headers=headers).json(),
    session.post(url + "moved", json=[1], headers=headers).json(),
    httpx.post(url, json=[1], headers=headers).json(),
    asyncio.run(asynchronously()),
    openai.OpenAI(api_key=os.environ["TOKEN"], base_url=url).post(url, body=[1], cast_to=object),
    asyncio.run(openai.AsyncOpenAI(api_key=os.environ["TOKEN"], base_url=url).post(url, body=[1], cast_to=object)),
    json.loads(subprocess.check_output(["curl", "-sS", "-d[1]", f"-HAuthorization: {headers['Authorization']}", url])),
    json.loads(subprocess.check_output(["node", "-e", node, url, json.dumps(headers)])),
]
assert answers == [{"body": "[1]", "authorization": headers["Authorization"]}] * len(answers), answers
assert session.cookies["seen"] == "yes"
for client, error in [(requests, requests.ConnectionError), (httpx, httpx.TransportError)]:
    try:
        client.get(url.replace("https", "http").replace("127.0.0.1", "127.0.0.2"))
    except error:
        print("refused")
