// The component that drives a session in Unity.
using UnityEngine;

namespace FDSync
{
    /// <summary>Opens a session while it is enabled, and updates it once per rendered frame. Derive from it.</summary>
    public abstract class SessionBehaviour : MonoBehaviour
    {
        /// <summary>Null while the component is disabled.</summary>
        public Session Session { get; private set; }

        /// <summary>Opens the session, and subscribes to its events.</summary>
        protected abstract Session Open();

        /// <summary>Called before each update while a match is played.</summary>
        protected virtual void GiveInput() { }

        /// <summary>Called after each update. Have the scene's objects copy from the game here.</summary>
        protected virtual void Draw() { }

        /// <summary>
        /// Called once the session is out of its room, or at the end of a replay with null. The component is then
        /// disabled, and enabling it opens another session.
        /// </summary>
        protected virtual void Ended(FdsyncException reason)
        {
            if (reason != null) Debug.LogWarning("FDSync: " + reason.Message, this);
        }

        protected virtual void OnEnable()
        {
            // Without this, a window that loses the focus stalls the match for everyone.
            Application.runInBackground = true;
            Session = Open();
        }

        // Not FixedUpdate: logic runs on the library's tick.
        protected virtual void Update()
        {
            Session session = Session;
            if (session == null) return;
            if (session.Status == Status.Playing && session.LocalSeats.Count > 0) GiveInput();
            bool goesOn = session.Update();
            // One of its events may have disabled the component.
            if (session != Session) return;
            if (goesOn) Draw();
            else
            {
                enabled = false;
                Ended(session.Error);
            }
        }

        // Unity calls this before it reloads scripts, too.
        protected virtual void OnDisable()
        {
            Session?.Dispose();
            Session = null;
        }
    }
}
