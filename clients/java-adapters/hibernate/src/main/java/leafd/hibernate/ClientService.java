package leafd.hibernate;

import leafd.Client;
import org.hibernate.service.Service;

/** Holds the one client that all entities of a session factory share. */
interface ClientService extends Service {
  Client client();
}
