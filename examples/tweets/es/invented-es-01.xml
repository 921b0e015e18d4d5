<author lang="es">
	<documents>
		<document><![CDATA[Che, qué ganas de tomar unos mates con mis amigas 💕]]></document>
		<document><![CDATA[Estoy re cansada y el bondi no viene más]]></document>
		<document><![CDATA[Vos sabés que te quiero, boluda 😂]]></document>
		<document><![CDATA[Mi vieja hizo milanesas, soy la más feliz de Buenos Aires]]></document>
		<document><![CDATA[Mañana rindo en la facu y estoy nerviosa]]></document>
	</documents>
</author>
