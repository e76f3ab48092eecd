# liao beside NapCat. NapCat dials ws://liao:6700/onebot/v11/ws, which is not published.
name: liao

services:
  liao:
    build:
      context: ..
      dockerfile: packaging/Dockerfile
    init: true
    restart: unless-stopped
    environment:
      TZ: ${TZ:-Asia/Shanghai}
      OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
      OPENAI_API_KEY: ${OPENAI_API_KEY:-}
      LIAO_MODEL: ${LIAO_MODEL:-}
    ports:
      - 127.0.0.1:6701:6701
    volumes:
      - liao:/data

  napcat:
    image: mlikiowa/napcat-docker:latest
    restart: unless-stopped
    # QQ takes a container with a new host name for a new device.
    hostname: napcat
    environment:
      # Without the bot's QQ number, NapCat waits for a QR code to be scanned after every restart.
      ACCOUNT: ${ACCOUNT:-}
      NAPCAT_UID: "1000"
      NAPCAT_GID: "1000"
    ports:
      - 127.0.0.1:6099:6099
    volumes:
      - napcat:/app/napcat/config
      - qq:/app/.config/QQ

volumes:
  liao:
  napcat:
  qq:
