void die(const char *what);

/* boot.c */
void declare_entropy(void);
void raise_loopback(void);
