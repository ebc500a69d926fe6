"""Makes the HTTPS calls that standard input lists as JSON, trusting the pod's SHUFFLEBOARD_CA, and prints the answers."""

import base64
import http.client
import json
import os
import socket
import ssl
import sys
from urllib.parse import urlsplit

endpoint: str = os.environ["SHUFFLEBOARD_ENDPOINT"]
context: ssl.SSLContext = ssl.create_default_context(cadata=os.environ["SHUFFLEBOARD_CA"])


def answer(call: dict[str, str]) -> dict[str, object]:
    node = urlsplit(call["Node"] or endpoint)
    name = urlsplit(endpoint).hostname or ""
    with context.wrap_socket(socket.create_connection((node.hostname, node.port or 443), 30), server_hostname=name) as tls:
        certificate = tls.getpeercert(binary_form=True) or b""
        connection = http.client.HTTPConnection(name)
        connection.sock = tls
        headers = {"Authorization": "Bearer " + call["Token"]} if call["Token"] else {}
        connection.request(call["Method"], call["Path"], call["Body"], headers)
        response = connection.getresponse()
        return {"Status": response.status, "Body": response.read().decode(), "Certificate": base64.b64encode(certificate).decode()}


json.dump([answer(call) for call in json.load(sys.stdin)], sys.stdout)
