# In a container the hub listens beyond loopback, where it does not start without a token.
tokens:
  ops: {secret: "${OPS_TOKEN}", role: operate}
