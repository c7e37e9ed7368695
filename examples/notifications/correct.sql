UPDATE notifications SET email = 'phillip@example.com', processed = 'N' WHERE id = 3;
